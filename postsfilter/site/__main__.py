from postsfilter.site.cli import main

main()
