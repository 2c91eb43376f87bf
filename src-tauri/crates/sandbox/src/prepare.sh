# shellcheck shell=sh
# Installs a project's dependencies outside /workspace, in a container that becomes an image.
# Arguments: the command, the token that marks success and, if the project is in git, what
# `git describe` says of it. The command runs on a copy at /workspace, so that paths it records
# stay true later.

set -e
exec 3<&0 </dev/null 2>&1
# Stdin closes when PiDesk ends, however it ends.
{ cat <&3 >/dev/null; kill -s KILL $$; } &
exec 3<&-

# A build may ask git for its version or its files. It gets a new repository that holds only the
# copy, as far from a tag of the same name as the project is.
if [ $# = 3 ] && command -v git >/dev/null; then
    (
        export GIT_AUTHOR_NAME=PiDesk GIT_AUTHOR_EMAIL='' GIT_COMMITTER_NAME=PiDesk GIT_COMMITTER_EMAIL=''
        git -c init.defaultBranch=main init --quiet
        git -c core.looseCompression=0 add --all --force 2>/dev/null
        git -c gc.auto=0 commit --quiet --allow-empty --message 'The project' || exit
        case $3 in *-*-g*) described=${3%-g*} ;; *) exit 0 ;; esac
        git tag --force --annotate --message Version -- "${described%-*}"
        distance=${described##*-} commit=$(git rev-parse HEAD)
        while [ "$distance" -gt 0 ]; do
            commit=$(git commit-tree -p "$commit" -m Later 'HEAD^{tree}') distance=$((distance - 1))
        done
        git update-ref HEAD "$commit"
    ) || echo "The copy could not be made a git repository."
fi
shell='sh'
command -v bash >/dev/null && shell='bash'
$shell -ec "$1"

# A link to one of the project's own packages must go on leading into /workspace.
find . -name node_modules -type d -prune >/tmp/modules
while IFS= read -r modules; do
    for link in "$modules"/* "$modules"/@*/*; do
        [ -L "$link" ] || continue
        target=$(readlink -f "$link") || continue
        case $target in */node_modules/*) ;; *) ln -sfn "$target" "$link" ;; esac
    done
done </tmp/modules
kept=/opt/pidesk/node
rm -rf $kept
while IFS= read -r modules; do
    mkdir -p "$kept/${modules%/*}"
    mv "$modules" "$kept/$modules"
done </tmp/modules

# Node looks for packages in every parent folder, so at the root they serve /workspace.
if [ -d $kept/node_modules ]; then
    rm -rf /node_modules
    mv $kept/node_modules /node_modules
    ln -s /node_modules $kept/node_modules
    # Vite, Babel and others write here as they run, and the sandbox's root is read-only.
    for scratch in .cache .tmp .vite .vite-temp; do
        [ -e /node_modules/$scratch ] || ln -s /tmp /node_modules/$scratch
    done
fi
# A nested package's own are found only beside it. Changing the workspace is a command's job.
if [ -d $kept ]; then
    mkdir -p /usr/local/bin
    cat >/usr/local/bin/link-node-modules <<'END'
#!/bin/sh
cd /opt/pidesk/node || exit
find . -name node_modules -type d -prune | while IFS= read -r modules; do
    mkdir -p "/workspace/$modules"
    find "$PWD/${modules#./}" -mindepth 1 -maxdepth 1 -exec ln -sf {} "/workspace/$modules" \;
done
END
    chmod +x /usr/local/bin/link-node-modules
    [ "$(cat /tmp/modules)" = ./node_modules ] ||
        echo "Some packages have a node_modules of their own: run link-node-modules in the sandbox."
fi

find /workspace /tmp -mindepth 1 -maxdepth 1 -exec rm -rf {} +
chmod -R a+rX /opt/pidesk /node_modules 2>/dev/null || :
printf '\036%s ready\n' "$2"
wait
