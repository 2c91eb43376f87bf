# shellcheck shell=sh
# Has every Python load bytecode.py as it starts. See bytecode.rs.

export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH="/opt/pidesk/site${PYTHONPATH:+:$PYTHONPATH}"

# Names the standard libraries that lack it, of the Pythons on PATH: in place, behind a link as in
# a virtual environment, or behind pyenv's shims.
report_pythons() (
    IFS=:
    for folder in $PATH /usr/bin; do
        [ -x "$folder/python3" ] || continue
        python=$(readlink -f "$folder/python3")
        for prefix in "${folder%/*}" "${python%/*/*}" "${folder%/*}"/versions/*; do
            for library in "$prefix"/lib/python3.* "$prefix"/lib64/python3.*; do
                [ -f "$library/os.py" ] && [ ! -e "$library/sitecustomize" ] && cd -P "$library" &&
                    frame "python $PWD"
            done
        done
    done
) 2>/dev/null

