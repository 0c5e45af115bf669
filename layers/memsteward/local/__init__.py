"""Local mode: the application on a data folder, with stand-ins for SQS, Step Functions and the schedule."""
