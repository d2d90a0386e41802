"""Estimate what a run or a study will take, by rehearsing a sample of it with a stand-in for the model."""
