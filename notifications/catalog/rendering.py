"""What other apps render with."""

from notifications.catalog.composing import Composer
from notifications.catalog.sandbox import RenderError
from notifications.catalog.summaries import render_digest, render_grouped

__all__ = ["Composer", "RenderError", "render_digest", "render_grouped"]
