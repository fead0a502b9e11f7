from config.celery import app

__all__ = ["app"]  # Loaded with the settings, so that every process can wake a lane.
