exports_files(["ops.md"])

filegroup(
    name = "pages",
    srcs = glob([
        "*.md",
        "*.svg",
    ]),
    visibility = ["//:__pkg__"],
)
