"""Settings, telemetry, and the wiring that turns settings into adapters."""
