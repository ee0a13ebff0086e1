"""Makes a test of each program in README.md and docs/*.md.

A page's ```c or ```cpp blocks are joined in order until they hold a whole `int main(`. That is one
program, which runs on the simulator and must exit with 0. A block between the lines `<!-- c` and
`-->` joins in the same way, unseen by readers. A page's ```cuda blocks become the fatbin `kernels`,
declared in "kernels.h".
"""

# Opening line: (extension, closing line).
_BLOCKS = {
    "<!-- c": ("c", "-->"),
    "<!-- cpp": ("cc", "-->"),
    "<!-- cuda": ("cu", "-->"),
    "```c": ("c", "```"),
    "```c++": ("cc", "```"),
    "```cpp": ("cc", "```"),
    "```cuda": ("cu", "```"),
}

# A program gets the public target of each header that it includes, and nothing else.
_TARGETS = {
    "<weft/blas": "//blas",
    "<weft/cuda": "//cuda",
    "<weft/mpi": "//mpi",
    "<weft/runtime": "//runtime",
    "<weft/simulator": "//cuda/simulator",
}

def _programs(page, text):
    """The page's programs as {file name: source}, and its kernels."""
    programs = {}
    pending = {"c": "", "cc": "", "cu": ""}
    block = None
    for number, line in enumerate(text.splitlines(), 1):
        if not block:
            block = _BLOCKS.get(line.strip())
            if block:
                pending[block[0]] += '#line %d "%s"\n' % (number + 1, page)
        elif line.strip() != block[1]:
            pending[block[0]] += line + "\n"
        else:
            source = pending[block[0]]
            if "int main(" in source and source.count("{") == source.count("}"):
                programs["line_%d.%s" % (number, block[0])] = source
                pending[block[0]] = ""
            block = None
    for extension in ("c", "cc"):
        if pending[extension]:
            error = '#error "no main follows this block, so nothing runs it"\n'
            programs["unfinished_%s.%s" % (extension, extension)] = pending[extension] + error
    return programs, pending["cu"]

def _snippets_repository_impl(ctx):
    root = ctx.path(Label("//:BUILD.bazel")).dirname
    ctx.watch(root.get_child("README.md"))
    ctx.watch(root.get_child("docs"))
    pages = ["README.md"] if root.get_child("README.md").exists else []
    if root.get_child("docs").exists:
        pages += ["docs/" + f.basename for f in root.get_child("docs").readdir(watch = "yes")]
    suites = []
    for page in sorted([page for page in pages if page.endswith(".md")]):
        package = page.removeprefix("docs/").removesuffix(".md")
        programs, kernels = _programs(page, ctx.read(root.get_child(page), watch = "yes"))
        if not programs and not kernels:
            continue
        if kernels:
            ctx.file(package + "/kernels.cu", kernels)
        deps = {}
        for file, source in programs.items():
            ctx.file(package + "/" + file, source)
            deps[file] = [str(Label(t)) for header, t in _TARGETS.items() if header in source]
        ctx.file(package + "/BUILD.bazel", 'load("%s", "page")\npage(%r, %r, %r)\n' % (
            Label(":page.bzl"),
            package,
            deps,
            kernels,
        ))
        suites.append("//" + package)
    ctx.file("BUILD.bazel", 'test_suite(name = "snippets", tests = %r, visibility = %r)\n' % (
        suites,
        ["//visibility:public"],
    ))

snippets_repository = repository_rule(_snippets_repository_impl)

snippets = module_extension(lambda _: snippets_repository(name = "weft_snippets"))
