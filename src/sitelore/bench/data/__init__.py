"""Fetches the official data, and checks any data in its layout."""
