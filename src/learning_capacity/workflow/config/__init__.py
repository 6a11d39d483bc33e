"""From a config's YAML to the curves, jobs and resources that it asks for."""
