"""What every layer needs: images, tables, durable writes, networks and workers."""

import os

# These libraries read their switch once, as they are imported, and some report home at that
# moment. Setting them here puts it before any use of them, and child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
