"""Let ordinary blocking code ask a model. Memory methods, environments and scorers all build on this."""
