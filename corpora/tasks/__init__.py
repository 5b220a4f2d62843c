"""The scripted runs, a module for each area of an application."""
