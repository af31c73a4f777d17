#!/usr/bin/env bash
# Boots a real systemd as PID 1 of private namespaces, on an empty root that shares only /usr with the host.
# Usage, as root: box.sh FOLDER PATH...
# FOLDER/units holds the units, of which test.target starts, and FOLDER/out is /out inside. Each PATH is
# visible, read-only. The box ends when its systemd exits.
set -euo pipefail

if [ "$1" != --inside ]; then
    group=$(findmnt -nt cgroup2 -o TARGET | head -n 1)$(sed -n 's/^0:://p' /proc/self/cgroup)/foveate-box-$$
    mkdir "$group"
    trap 'sleep 0.2; find "$group" -depth -type d -exec rmdir {} +' EXIT
    (
        echo $BASHPID >"$group/cgroup.procs"
        exec timeout -s KILL 270 unshare --pid --mount --net --ipc --uts --cgroup --fork --kill-child \
            bash "$0" --inside "$@"
    )
    exit
fi

folder=$2
shift 2
mkdir "$folder/root"
mount -t tmpfs -o mode=755 none "$folder/root"
cd "$folder/root"
mkdir -p dev/shm dev/pts etc/systemd proc sys run tmp var/tmp units out old
chmod 1777 tmp var/tmp
for name in bin sbin lib lib64; do ln -s "usr/$name" "$name"; done
for path in /usr "$@"; do
    mkdir -p ".$path"
    mount --bind -o ro "$path" ".$path"
done
mount --bind -o ro "$folder/units" units
mount --bind "$folder/out" out

for name in null zero full random urandom; do cp -a "/dev/$name" dev/; done
mount --rbind dev dev
mount -t tmpfs none dev/shm
mount -t devpts -o newinstance,ptmxmode=666 none dev/pts
ln -s pts/ptmx dev/ptmx
mount -t tmpfs -o mode=755 none run

# systemd must not be able to change the host's kernel, or see more than its own control group.
mount -t proc none proc
for path in proc/sys proc/sysrq-trigger; do [ ! -e $path ] || mount --bind -o ro $path $path; done
mount -t sysfs -o ro none sys
mount -t cgroup2 none sys/fs/cgroup
withheld=-sys_module,-sys_time,-sys_boot,-sys_rawio,-mknod,-syslog,-audit_control,-audit_read,-audit_write,-wake_alarm

echo 'root:x:0:0::/root:/bin/sh' >etc/passwd
echo 'root:x:0:' >etc/group
tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
printf '[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\n' >etc/systemd/journald.conf

ip link set lo up
pivot_root . old
cd /
umount -l /old
mount --make-rshared /  # As at boot. Credentials need it.
exec env -i PATH=/usr/bin:/usr/sbin container=other \
    SYSTEMD_UNIT_PATH=/etc/systemd/system:/units:/run/systemd/transient \
    SYSTEMD_GENERATOR_PATH=/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none \
    setpriv --bounding-set=$withheld /lib/systemd/systemd --system --unit=test.target --log-target=journal --show-status=no
