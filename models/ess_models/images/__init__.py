"""A second opinion from endoscopic stills. Needs the `images` extra."""

import os

# Both libraries report home by default, and read these once, when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
