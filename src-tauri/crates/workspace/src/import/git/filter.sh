#!/bin/sh
# Stands in for a git filter, such as Git LFS or git-crypt, that cannot run in the sandbox.
# It turns real content into the blob that stands for it and back, where it knows both. New content
# is stored as it is. It never writes a pointer or ciphertext into a file.
#
#   filter.sh clean|smudge content|pointer|unknown PATH    the middle word is what the filter stores
#   filter.sh look PID ...                                 as the fsmonitor hook of that git process
#   real/BLOB      the content that a blob stands for
#   edited/PATH    a file as it was last seen, if that is not what the index has
#   absent         the files that were missing at the last look
set -eu
action=$1 stored=$2 path=$3
here=${0%/*}
input=$here/input.$$
edited=$here/edited/$path

git() { command git -c core.fsmonitor= "$@"; }

take_input() {
    trap 'rm -f "$input"' EXIT
    cat >"$input"
}

id_of() { git hash-object --no-filters -- "$1"; }

pointed_at() {
    size=$(git cat-file -s "$1" 2>/dev/null) && [ "$size" -lt 1024 ] &&
        git cat-file blob "$1" | sed -n 's|^oid sha256:\(..\)\(..\)\(.*\)|\1/\2/\1\2\3|p'
}

# Sets `real` to the file that holds a blob's real content.
find_real() {
    real=$here/real/$1
    [ -f "$real" ] || { real=$here/../lfs/objects/$(pointed_at "$1") && [ -f "$real" ]; }
}

forget_edit() { [ ! -f "$edited" ] || rm -f "$edited"; }

# Such a blob may be a pointer or ciphertext, and must not come to pass for content.
is_in_history() {
    git cat-file -e "$1" 2>/dev/null &&
        [ -n "$(git --literal-pathspecs log --all -1 --format=%h --find-object="$1" -- "$path")" ]
}

clean() {
    id=$(id_of "$input")
    for version in ":0:$path" "HEAD:$path"; do
        if blob=$(git rev-parse --quiet --verify "$version" 2>/dev/null) && find_real "$blob" &&
            [ "$(id_of "$real")" = "$id" ]; then
            forget_edit
            git cat-file blob "$blob"
            return
        fi
    done
    cat "$input"
    mkdir -p "$here/real" "${edited%/*}"
    is_in_history "$id" || ln -f "$input" "$here/real/$id" || cp "$input" "$here/real/$id"
    # Removed first, since mv refuses two links to one file.
    forget_edit
    mv "$input" "$edited"
}

is_content() {
    case $stored in
    content) true ;;
    pointer) ! head -c 1024 "$input" | grep -q '^oid sha256:' ;;
    *) [ ! -s "$input" ] ;;
    esac
}

# Git removes a file, perhaps unread, before it asks for the new content, and does not put it back
# on a failure. So each filtered file that may have changed goes through `clean` beforehand.
look() {
    case $(tr '\0' ' ' <"/proc/$1/cmdline") in
    'git status '* | 'git diff '* | 'git add '* | 'git commit '* | 'git ls-files '*) return ;;
    esac
    git diff-files --ignore-submodules --name-only --diff-filter=D -z | tr '\0' '\n' >"$here/absent"
    git diff-files --ignore-submodules --name-only --diff-filter=M | git check-attr --stdin filter |
        sed -e '/: unspecified$/d' -e 's/: filter: [^:]*$//' | git hash-object --stdin-paths >/dev/null
}

put_back() {
    ! grep -Fqsx -e "$path" "$here/absent" || return 0
    entry=$(git --literal-pathspecs ls-files --stage -- "$path")
    blob=${entry#* }
    if [ -f "$edited" ]; then
        cat "$edited" >"$path"
    elif [ -n "$entry" ] && find_real "${blob%% *}"; then
        cat "$real" >"$path"
    else
        return 0
    fi
    [ "${entry%% *}" != 100755 ] || chmod +x "./$path"
}

smudge() {
    if find_real "$(id_of "$input")"; then
        cat "$real"
    elif is_content; then
        cat "$input"
    else
        [ -e "$path" ] || [ -L "$path" ] || put_back
        echo "This version of $path needs the person's git filter, which cannot run in the sandbox." >&2
        exit 1
    fi
    [ -e "$path" ] || forget_edit
}

case $action in
clean | smudge)
    take_input
    "$action"
    ;;
look)
    look "$2"
    # A token, and the answer that any file may have changed.
    printf 'pidesk\0/\0'
    ;;
*) exit 2 ;;
esac
