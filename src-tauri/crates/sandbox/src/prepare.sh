# shellcheck shell=sh
# Installs a project's dependencies outside /workspace, in a container that becomes an image.
# Arguments: the command, and the token that marks success. The project is at /mnt/project,
# read-only. The command runs on a copy at /workspace, so that paths it records stay true later.

set -e
exec 3<&0 </dev/null 2>&1
# Stdin closes when PiDesk ends, however it ends.
{ cat <&3 >/dev/null; kill -s KILL $$; } &
exec 3<&-

# What was installed or built on the host can be gigabytes, and may be for another system.
for entry in /mnt/project/* /mnt/project/.[!.]* /mnt/project/..?*; do
    [ -e "$entry" ] || [ -L "$entry" ] || continue
    [ "${entry##*/}" = node_modules ] || [ -f "$entry/pyvenv.cfg" ] || [ -f "$entry/CACHEDIR.TAG" ] ||
        cp -R "$entry" /workspace
done
shell='sh'
command -v bash >/dev/null && shell='bash'
$shell -ec "$1"

# Node looks for packages in every parent folder, so at the root they serve /workspace.
if [ -d node_modules ]; then
    for link in node_modules/* node_modules/@*/*; do
        [ -L "$link" ] || continue
        target=$(readlink -f "$link") || continue
        case $target in /workspace/node_modules/*) ;; *) ln -sfn "$target" "$link" ;; esac
    done
    rm -rf /node_modules
    mv node_modules /node_modules
fi
for nested in */node_modules */*/node_modules; do
    [ ! -d "$nested" ] || echo "Warning: $nested is not kept; only the top node_modules is."
done

find /workspace /tmp -mindepth 1 -maxdepth 1 -exec rm -rf {} +
chmod -R a+rX /opt/pidesk /node_modules 2>/dev/null || :
printf '\036%s ready\n' "$2"
wait
