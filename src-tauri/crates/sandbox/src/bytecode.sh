# shellcheck shell=sh
# Has each Python of the image load bytecode.py as it starts, in two ways: a command can replace
# PYTHONPATH, and a virtual environment can turn the user's own packages off.

add_python_hook() {
    [ -d "$1" ] || { mkdir -p "$1" && printf '%s' "$PIDESK_BYTECODE" >"$1/$2.py"; }
} 2>/dev/null

add_python_hooks() {
    add_python_hook "$HOME/.local/lib/python" sitecustomize
    IFS=:
    for folder in $PATH /usr/bin; do
        for python in "$folder"/python3.[0-9] "$folder"/python3.[0-9][0-9]; do
            [ -x "$python" ] &&
                add_python_hook "$HOME/.local/lib/${python##*/}/site-packages" usercustomize
        done
    done
    unset IFS PIDESK_BYTECODE
}

add_python_hooks
export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH="$HOME/.local/lib/python${PYTHONPATH:+:$PYTHONPATH}"

