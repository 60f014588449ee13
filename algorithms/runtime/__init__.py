"""The worker, its transport, threads, memory limits, settings and messages."""
