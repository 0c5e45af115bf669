"""The "what I remember" panel: static files that call the API with the key in their link.

The files in `static/` are formatted by `prettier --print-width 120`. `pytest -m live tests/panel` drives the `chromium`
and `firefox-esr` on PATH against a real server, and `python -m tests.panel.sample` redraws the picture in the docs.
"""
