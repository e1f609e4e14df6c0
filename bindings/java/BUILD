# A binding over the C API. It needs JDK 22 or later, and no native code of its own.
genrule(
    name = "jar",
    srcs = glob(["runnel/*.java"]),
    outs = ["runnel.jar"],
    cmd = """
classes=$$(mktemp -d)
$(execpath @runnel_deps//:bin/javac) --release 22 -Xlint:all,-restricted -Werror -d $$classes $(SRCS)
$(execpath @runnel_deps//:bin/jar) --create --date=2000-01-01T00:00:00Z --file $@ -C $$classes .
rm -r $$classes
""",
    tools = [
        "@runnel_deps//:bin/jar",
        "@runnel_deps//:bin/javac",
    ],
    visibility = ["//visibility:public"],
)
