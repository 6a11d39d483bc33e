"""Each protocol's way from its models' scores to a learning curve with intervals."""
