"""Checks a PiDesk JSONL export as formats.md describes it, and prints the head hash."""

import hashlib
import json
import sys


def head_of(path: str) -> str:
    head, count = "0" * 64, 0
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            try:
                entry = json.loads(line)
            except ValueError:
                sys.exit(f"line {number}: it is cut off or not JSON")
            if "seq" not in entry:
                if (entry["entries"], entry["head"]) != (count, head) or file.read().strip():
                    sys.exit(f"line {number}: the summary does not match")
                return head
            content, _, _ = line.rpartition(b',"hash":"')
            digest = hashlib.sha256(content + b"}").hexdigest()
            if (entry["seq"], entry["prev"], entry["hash"]) != (count + 1, head, digest):
                sys.exit(f"line {number}: the chain is broken")
            head, count = digest, count + 1
    sys.exit("the summary line is missing")


if __name__ == "__main__":
    print(head_of(sys.argv[1]))
