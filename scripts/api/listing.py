"""Prints the public API in a file of rustdoc's JSON, and fails if the API names what it must not.

`cargo public-api` shows neither whether a trait's method has a default nor whether a struct has
private fields, and a change to either breaks programs.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from signatures import Json, Signatures, tagged

FORMAT_VERSION = 57
UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"}
AUTO_TRAITS = {"RefUnwindSafe", "Send", "Sync", "Unpin", "UnwindSafe"}


def marks(item: Json) -> str:
    return "#[deprecated] " * bool(item["deprecation"]) + "#[non_exhaustive] " * ("non_exhaustive" in item["attrs"])


def is_written(item: Json) -> bool:
    """Derives and other crates' impls bring hidden items of their own."""
    return bool(item["crate_id"] == 0 and item["visibility"] == "public")


class Listing:
    def __init__(self, crate: Json) -> None:
        self.index: Json = crate["index"]
        self.rust = Signatures(crate)
        # An impl for a private type, or of a private trait, gives nobody a name for it.
        self.in_impls = Signatures(crate)
        root = self.item(crate["root"])
        self.exports = sorted(self.exported(root["name"], root), key=lambda export: export[0])

    def item(self, id_: int) -> Json:
        item: Json = self.index[str(id_)]
        return item

    def exported(self, path: str, module: Json) -> Iterator[tuple[str, Json]]:
        """Everything that can be named through a module, with its path."""
        for item in map(self.item, module["inner"]["module"]["items"]):
            name = item["name"]
            if use := item["inner"].get("use"):
                name, item = use["name"], self.index.get(str(use["id"]), item)
                if use["is_glob"] and "module" in item["inner"]:
                    yield from self.exported(path, item)
                    continue
            if "module" in item["inner"]:
                yield from self.exported(f"{path}::{name}", item)
            else:
                yield f"{path}::{name}", item

    def blocks(self, problems: list[str]) -> Iterator[str]:
        hidden = (item for item in self.index.values() if {"other": "#[doc(hidden)]"} in item["attrs"])
        problems += (f"{item['name']} is hidden: make it public or private" for item in hidden if is_written(item))
        public = {item["id"]: path for path, item in self.exports}
        for path, item in self.exports:
            self.rust.foreign.clear()
            self.in_impls.foreign.clear()
            self.rust.local.clear()
            head, *members = self.declaration(path, item)
            yield "\n    ".join([f"{head} {marks(item)}".rstrip(), *members])
            if public[item["id"]] != path:
                problems.append(f"{path} has a second path, {public[item['id']]}")
            foreign = sorted(self.rust.foreign | self.in_impls.foreign)
            problems += (f"{path} names {name}, of a third-party crate" for name in foreign)
            unnamed = sorted(name for id_, name in self.rust.local.items() if id_ not in public and name != "Sealed")
            problems += (f"{path} names {name}, which is private" for name in unnamed)

    def declaration(self, path: str, item: Json) -> Iterator[str]:
        rust = self.rust
        kind, inner = tagged(item["inner"])
        if kind in {"struct", "enum", "trait", "type_alias"}:
            path += rust.parameters(inner["generics"])
        match kind:
            case "struct":
                shape, fields = self.fields(inner["kind"])
                yield f"struct {path}{shape}{rust.where(inner['generics'])}"
                yield from fields
                yield from self.impls(item["id"], inner["impls"])
            case "enum":
                yield f"enum {path}{rust.where(inner['generics'])}"
                for variant in map(self.item, inner["variants"]):
                    shape, fields = self.fields(variant["inner"]["variant"]["kind"])
                    yield f"{variant['name']}{shape} {marks(variant)}".rstrip()
                    yield from (f"    {field}" for field in fields)
                yield from self.impls(item["id"], inner["impls"])
            case "trait":
                note = "" if inner["is_dyn_compatible"] else " (not dyn compatible)"
                yield f"trait {path}{rust.bounded(inner['bounds'])}{rust.where(inner['generics'])}{note}"
                for member in sorted(map(self.item, inner["items"]), key=lambda member: member["name"]):
                    has_default = any(tagged(member["inner"])[1].get(key) for key in ("has_body", "value"))
                    yield self.member(member) + (" { default }" if has_default else ";")
                impls = (self.item(id_)["inner"]["impl"] for id_ in inner["implementations"])
                yield from sorted(f"impl for {self.in_impls.type(impl['for'])}" for impl in impls)
            case "function":
                yield rust.function(path, inner)
            case "type_alias":
                yield f"type {path} = {rust.type(inner['type'])}"
            case "constant" | "static":
                yield f"{kind.removesuffix('ant')} {path}: {rust.type(inner['type'])}"
            case "macro":
                yield f"macro {path}"
            case "use":
                yield f"use {path} = {rust.name({'id': inner['id'], 'path': inner['source']})}"
            case _:
                raise NotImplementedError(f"{path} is of the kind {kind}")

    def fields(self, shape: Json | str) -> tuple[str, list[str]]:
        """What follows the name of a struct or a variant, and a line for each named field."""
        match tagged(shape):
            case _, None:
                return "", []
            case "tuple", ids:
                return f"({', '.join('_' if id_ is None else self.field(self.item(id_)) for id_ in ids)})", []
            case _, named:
                fields = [f"{field['name']}: {self.field(field)}" for field in map(self.item, named["fields"])]
                return " { private fields }" * named["has_stripped_fields"], fields

    def field(self, field: Json) -> str:
        return marks(field) + self.rust.type(field["inner"]["struct_field"])

    def member(self, item: Json) -> str:
        match tagged(item["inner"]):
            case "function", function:
                return marks(item) + self.rust.function(item["name"], function)
            case "assoc_const", constant:
                return f"{marks(item)}const {item['name']}: {self.rust.type(constant['type'])}"
            case _, type_:
                value = f" = {self.rust.type(type_['type'])}" if type_["type"] else ""
                return f"{marks(item)}type {item['name']}{self.rust.bounded(type_['bounds'])}{value}"

    def impls(self, owner: int, ids: list[int]) -> Iterator[str]:
        members: list[Json] = []
        traits: list[str] = []
        auto: set[str] = set()
        for impl in (self.item(id_)["inner"]["impl"] for id_ in ids):
            if impl["trait"] is None:
                members += map(self.item, impl["items"])
            elif impl["blanket_impl"] or self.in_impls.name(impl["trait"]) in UNSTABLE_TRAITS:
                continue
            elif (name := self.in_impls.name(impl["trait"])) in AUTO_TRAITS:
                auto |= set() if impl["is_negative"] else {name}
            else:
                types = [self.member(item) for item in map(self.item, impl["items"]) if "assoc_type" in item["inner"]]
                is_own = impl["for"].get("resolved_path", {}).get("id") == owner
                traits.append(
                    self.in_impls.path(impl["trait"])
                    + ("" if is_own else f" for {self.in_impls.type(impl['for'])}")
                    + (f" {{ {'; '.join(types)} }}" if types else "")
                )
        yield from map(self.member, sorted(members, key=lambda member: member["name"]))
        yield "impl " + ", ".join([*sorted(traits), *(f"!{name}" for name in sorted(AUTO_TRAITS - auto))])


def main() -> int:
    crate = json.loads(Path(sys.argv[1]).read_bytes())
    if crate["format_version"] != FORMAT_VERSION:
        print(f"error: rustdoc wrote format {crate['format_version']}, not {FORMAT_VERSION}", file=sys.stderr)
        print("hint: use the workspace's rust-version, or bring scripts/api up to date", file=sys.stderr)
        return 1
    problems: list[str] = []
    blocks = list(Listing(crate).blocks(problems))
    print("# Written by scripts/check-api.sh --update. docs/embedding.md says what is promised.")
    print(f"# Each type is {', '.join(sorted(AUTO_TRAITS))}, unless its impl line denies it with a `!`.")
    print("", "\n\n".join(blocks), sep="\n")
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
