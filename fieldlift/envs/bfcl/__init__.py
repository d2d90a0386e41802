"""The multi-turn categories of the Berkeley Function Calling Leaderboard (Yan et al. 2024)."""
