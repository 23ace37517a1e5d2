#!/usr/bin/busybox sh
# shellcheck shell=dash
# The guest's first process.
/usr/bin/busybox --install -s /usr/bin
export PATH=/usr/local/bin:/usr/bin HOME=/root
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t debugfs debugfs /sys/kernel/debug
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
chmod 1777 /tmp /out /dev/shm
hostname lab
printf '%s\n' root:x:0:0::/root:/bin/sh user:x:1000:1000::/tmp:/bin/sh >/etc/passwd
printf '%s\n' root:x:0: user:x:1000: >/etc/group
# Emulated interrupts are slow, and the kernel would answer by lowering the sample rate.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
until [ -e /dev/vport0p1 ]; do sleep 0.05; done
lab-agent /dev/vport0p1
poweroff -f
