"""Topics assigned to a member or a group, and the filter `assigned_to`."""
