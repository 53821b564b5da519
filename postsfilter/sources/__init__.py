"""Where posts come from. Each reader stages the same records, and one loader stores them."""
