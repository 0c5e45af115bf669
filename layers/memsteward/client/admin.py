"""Keys, settings, the audit trail, and the routes that describe the service."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict, Unpack

from memsteward.client.base import Base, Conditions, Once
from memsteward.client.encoding import given
from memsteward.client.plans import Plan, operation
from memsteward.errors import UserRequiredError
from memsteward.models.admin import (
    ApiKey,
    AuditEvent,
    Health,
    Identity,
    KeyRole,
    MembersWrite,
    Project,
    TenantSettings,
    Users,
)
from memsteward.models.common import Listing
from memsteward.models.usage import TenantUsage


class SettingsChanges(TypedDict, total=False):
    lifetimes: Mapping[str, int | None] | None
    guards: Mapping[str, bool | None] | None
    review_tool_writes: bool | None
    daily_summary_calls: int | None
    consent_by_default: Mapping[str, bool | None] | None
    learning: Mapping[str, int | str | None] | None


class Admin(Base):
    @operation
    def health(self) -> Plan[Health]:
        return self._ask(Health, "health")

    @operation
    def ready(self) -> Plan[Health]:
        """Raises `UnavailableError` if the server cannot serve."""
        return self._ask(Health, "ready")

    @operation
    def get_usage(self, *, days: int | None = None) -> Plan[TenantUsage]:
        """The tenant's requests, model calls and tokens by day, for the last 30 unless told otherwise."""
        return self._ask(TenantUsage, "get_usage", query={"days": days})

    @operation
    def openapi(self) -> Plan[dict[str, Any]]:
        return self._send("openapi")

    @operation
    def whoami(self) -> Plan[Identity]:
        """What the key may do."""
        return self._ask(Identity, "whoami")

    @operation
    def create_key(
        self,
        roles: Sequence[KeyRole],
        *,
        user: str | None = None,
        groups: Sequence[str] | None = None,
        projects: Sequence[str] | None = None,
        ttl_seconds: int | None = None,
        agent: str | None = None,
        label: str | None = None,
        export_and_erase: bool | None = None,
        sigv4: bool | None = None,
        **options: Unpack[Once],
    ) -> Plan[ApiKey]:
        """Make a key, which only this answer shows. An agent may make only short-lived `user` keys."""
        body = given(roles=roles, user=user, groups=groups, ttl_seconds=ttl_seconds, agent=agent)
        body |= given(projects=projects, label=label, export_and_erase=export_and_erase, sigv4=sigv4)
        return self._ask(ApiKey, "create_key", body=body, options=options)

    @operation
    def list_keys(self, *, limit: int | None = None, cursor: str | None = None) -> Plan[Listing[ApiKey]]:
        return self._ask(Listing[ApiKey], "list_keys", query={"limit": limit, "cursor": cursor})

    @operation
    def revoke_key(self, key_id: str, **options: Unpack[Once]) -> Plan[None]:
        return self._send("revoke_key", key_id, options=options)

    @operation
    def revoke_current_key(self, **options: Unpack[Once]) -> Plan[None]:
        """Revoke this client's own key."""
        return self._send("revoke_current_key", options=options)

    @operation
    def rotate_key(self, key_id: str, *, grace_seconds: int | None = None, **options: Unpack[Once]) -> Plan[ApiKey]:
        """Make a key like this one, and let this one lapse after a grace period."""
        body = given(grace_seconds=grace_seconds)
        return self._ask(ApiKey, "rotate_key", key_id, body=body, options=options)

    @operation
    def put_project(
        self,
        project: str,
        *,
        groups: Sequence[str] | None = None,
        members_write: MembersWrite | None = None,
        **options: Unpack[Conditions],
    ) -> Plan[Project]:
        """Say which groups reach a project, and whether its members give it memories."""
        body = given(groups=groups, members_write=members_write)
        return self._ask(Project, "put_project", project, body=body, options=options)

    @operation
    def list_projects(self, *, limit: int | None = None, cursor: str | None = None) -> Plan[Listing[Project]]:
        """A page of the projects that have been set up, or for a user's key of those that it reaches."""
        return self._ask(Listing[Project], "list_projects", query={"limit": limit, "cursor": cursor})

    @operation
    def get_settings(self) -> Plan[TenantSettings]:
        return self._ask(TenantSettings, "get_settings")

    @operation
    def patch_settings(
        self, *, idempotency_key: str | None = None, **changes: Unpack[SettingsChanges]
    ) -> Plan[TenantSettings]:
        """Change the settings that are named; None restores a default."""
        return self._ask(TenantSettings, "patch_settings", body=changes, options={"idempotency_key": idempotency_key})

    @operation
    def list_audit(
        self,
        *,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        action: str | None = None,
        about_user: bool | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Plan[Listing[AuditEvent]]:
        """A page of the audit trail, newest first. With `about_user`, only what concerned this client's user."""
        query = given(since=since, until=until, action=action, about_user=about_user, limit=limit, cursor=cursor)
        return self._ask(Listing[AuditEvent], "list_audit", query=query)

    @operation
    def list_users(self, *, limit: int | None = None, cursor: str | None = None) -> Plan[Users]:
        """A page of the tenant's users, with a count of those on it whose ids are not known."""
        return self._ask(Users, "list_users", query={"limit": limit, "cursor": cursor})

    @operation
    def panel_link(self, ttl_seconds: int = 900, *, projects: Sequence[str] | None = None) -> Plan[str]:
        """A link to the user's "what I remember" panel. Whoever holds it is that user until it lapses."""
        if self.user is None:
            raise UserRequiredError("A panel link is for one user. Call for_user(...) first.")
        made = yield from Admin.create_key.plan(
            self, ["user"], user=self.user, groups=self.groups, projects=projects, ttl_seconds=ttl_seconds
        )
        return f"{self.url}/panel#token={made.key}"
