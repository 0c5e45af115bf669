const STATUSES = {
  malformed_request: 400,
  unauthenticated: 401,
  forbidden: 403,
  consent_required: 403,
  not_found: 404,
  erasure_in_progress: 409,
  user_erased: 409,
  anchor_changed: 409,
  conflict: 409,
  version_conflict: 412,
  too_large: 413,
  invalid_request: 422,
  user_required: 422,
  secret_detected: 422,
  budget_too_small: 422,
  limit_exceeded: 422,
  throttled: 429,
  internal_error: 500,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof STATUSES;
export const ERROR_CODES = Object.keys(STATUSES) as ErrorCode[];

/** Every failure. Tell them apart by `code`; the message says what to do. */
export class MemstewardError extends Error {
  override readonly name = "MemstewardError";
  readonly status: number;

  constructor(
    readonly code: ErrorCode,
    detail: string,
    options?: ErrorOptions,
  ) {
    super(detail, options);
    this.status = STATUSES[code] ?? 500;
  }
}

export const invalid = (detail: string) => new MemstewardError("invalid_request", detail);

// Answers from API Gateway or a proxy, which carry no `code`.
const GATEWAY_ERRORS: Record<number, [ErrorCode, string]> = {
  400: ["malformed_request", "The gateway could not read the request."],
  401: ["unauthenticated", "The gateway found no key. Check MEMSTEWARD_KEY."],
  // This is how API Gateway reports the authorizer's refusal, and that refuses nothing but bad credentials.
  403: ["unauthenticated", "The gateway refused the key: it is wrong, expired or revoked."],
  413: ["too_large", "The gateway refused a request of this size. Split it."],
  429: ["throttled", "The gateway's rate limit was reached. Slow down, or raise the limit."],
};

export function errorFrom(status: number, text: string): MemstewardError {
  let problem: { code?: unknown; detail?: unknown } | null = null;
  try {
    problem = JSON.parse(text);
  } catch {
    // A proxy's error page; the status says enough.
  }
  if (typeof problem?.code === "string" && typeof problem.detail === "string") {
    return new MemstewardError(problem.code as ErrorCode, problem.detail);
  }
  const known = GATEWAY_ERRORS[status];
  if (known) return new MemstewardError(...known);
  if (status >= 500) return new MemstewardError("unavailable", `The gateway answered ${status}. Try again.`);
  // Not `not_found` for a 404: callers take that to mean that the thing asked for does not exist.
  return foreignAnswer(status);
}

export function foreignAnswer(status: number): MemstewardError {
  return new MemstewardError("internal_error", `The server answered ${status}, and not as memsteward does. Check the URL.`);
}
