"""Result files, told apart by their content and read into a Report."""

from app.formats.detect import read_report
from app.formats.report import Report

__all__ = ["Report", "read_report"]
