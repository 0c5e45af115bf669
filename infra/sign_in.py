"""Which IAM roles may sign in, and as what."""

from aws_cdk import Token
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_

from memsteward.adapters.iam_tokens import IamGrant, IamSignIn, without_path
from memsteward.runtime.settings import ENVIRONMENT_PREFIX

from .policy import acknowledge

# Lambda allows 4 KB of environment, and the other settings take up to 1.8 KB.
_MOST_BYTES = 2200
# What an ARN or a URL that is not known until deployment is taken to need.
_UNRESOLVED_BYTES = 100


class SignIn:
    def __init__(self, authorizer: lambda_.Function, issuer: str, audience: str) -> None:
        self._authorizer = authorizer
        self._sign_in = IamSignIn(issuer=issuer, audience=audience, grants=())

    def add(self, grant: IamGrant) -> None:
        if not self._sign_in.issuer:
            raise ValueError("Signing in with IAM needs the option iam_issuer; see docs/sign-in.md.")
        if any(without_path(each.arn) == without_path(grant.arn) for each in self._sign_in.grants):
            raise ValueError("An IAM role signs in to one tenant. Grant each role once.")
        self._sign_in = sign_in = self._sign_in.model_copy(update={"grants": (*self._sign_in.grants, grant)})
        text = sign_in.model_dump_json(exclude_defaults=True)
        late = [each for each in (sign_in.audience, *(g.arn for g in sign_in.grants)) if Token.is_unresolved(each)]
        if len(text.encode()) + sum(_UNRESOLVED_BYTES - len(each) for each in late) > _MOST_BYTES:
            raise ValueError("So many IAM roles do not fit the authorizer's environment. Give the others keys.")
        self._authorizer.add_environment(f"{ENVIRONMENT_PREFIX}IAM_SIGN_IN", text)

    def allow_tokens(self, role: iam.IRole) -> iam.Grant:
        """For this deployment only: a token for any audience could sign in to other services too."""
        conditions: dict[str, dict[str, object]] = {
            "ForAllValues:StringEquals": {"sts:IdentityTokenAudience": [self._sign_in.audience]},
            "Null": {"sts:IdentityTokenAudience": "false"},
        }
        grant = iam.Grant.add_to_principal(
            grantee=role, actions=["sts:GetWebIdentityToken"], resource_arns=["*"], conditions=conditions
        )
        acknowledge(role, "IAM5[Resource::*]", "sts:GetWebIdentityToken has no resource; its audience is limited.")
        return grant
