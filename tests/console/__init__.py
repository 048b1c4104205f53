"""The console in Chromium. One browser and one service serve the whole folder."""
