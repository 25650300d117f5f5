from topic_crawler.app.cli import main

if __name__ == "__main__":
    main()
