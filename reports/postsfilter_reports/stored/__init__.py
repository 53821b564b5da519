"""Stored reports: settings that are kept as a scheduled workflow."""

from postsfilter_reports.stored.reports import describe_coverage, find_problems, is_stale, save, start
