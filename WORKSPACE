workspace(name = "weft")

load("//tools:repositories.bzl", "weft_repositories")

weft_repositories()

load("//tools/deps:peers.bzl", "peers_repository")

peers_repository(name = "weft_peers")

load("//tests/snippets:snippets.bzl", "snippets_repository")

snippets_repository(name = "weft_snippets")
