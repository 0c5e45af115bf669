"""The tenant's guards on what may be stored."""

from memsteward.domain import credentials
from memsteward.errors import SecretDetectedError
from memsteward.kernel.call import Call


def refuse_credentials(call: Call, *values: object) -> None:
    if call.tenant.settings.guards.secrets and (kinds := credentials.find_credentials(values)):
        raise SecretDetectedError(
            f"This looks like it holds a credential ({', '.join(kinds)}). "
            "Store where the credential can be found, not the credential."
        )


def redacted(call: Call, text: str) -> str:
    return credentials.redact(text) if call.tenant.settings.guards.secrets else text
