"""The kernel decorator, its cache, and vector types."""
