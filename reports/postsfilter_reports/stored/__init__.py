"""Stored reports: settings that are kept as a scheduled workflow."""

from postsfilter_reports.stored.reports import coverage_of, flaws, is_stale, save, start

__all__ = ["coverage_of", "flaws", "is_stale", "save", "start"]
