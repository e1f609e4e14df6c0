# The released name of //bindings/java:jar, and the released place of its file.
genrule(
    name = "jar",
    srcs = ["//bindings/java:jar"],
    outs = ["runnel.jar"],
    cmd = "cp $< $@",
    visibility = ["//visibility:public"],
)
