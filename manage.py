#!/usr/bin/env python
from postsfilter.site.cli import main

if __name__ == "__main__":
    main()
