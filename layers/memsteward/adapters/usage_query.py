"""The Logs Insights commands that sum each tenant's use. The dashboard shares them, and is built without boto3."""

from memsteward.models.usage import MEASURES

# A sum cannot have the name of its field.
_SUMS = ", ".join(f"sum({measure}) as total_{measure}" for measure in MEASURES)
TOTALS_BY_TENANT = (f"stats {_SUMS} by tenant", "sort total_requests desc")
