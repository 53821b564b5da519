"""How well `order:relevance` ranks, and what it costs."""
