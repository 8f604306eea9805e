#!/bin/sh
# A guest's /init, also there as /sbin/agent. It sets the system up and then serves jobs: each
# line on the console means that one waits on /dev/vda, as a cpio archive. The answer replaces it,
# as a tar archive. Byte 6 on the console says "ready"; kernel messages cannot split one byte.
export PATH=/bin:/sbin:/usr/bin:/usr/sbin HOME=/root

busybox mkdir -p /proc /sys /dev /run /tmp /out /root /mnt /etc /.job
[ -e /proc/self ] || busybox mount -t proc proc /proc
[ -e /sys/kernel ] || busybox mount -t sysfs sysfs /sys
[ -e /dev/zero ] || busybox mount -t devtmpfs devtmpfs /dev
busybox --install -s /bin
chmod 1777 /tmp /out
for module in /modules/*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done
rm -rf /modules
# A machine without PCI has an SD card in the disk's place, which the kernel finds a little later.
if [ ! -e /dev/vda ] && [ -e /sys/bus/platform/drivers/sdhost-bcm2835 ]; then
	until [ -e /dev/mmcblk0 ]; do sleep 0.1; done
	ln -s mmcblk0 /dev/vda
fi
exec </dev/console >/dev/console 2>&1
stty -echo

while printf '\006' && read -r _; do
	cd / && cpio -idu </dev/vda 2>/dev/null
	(cd /out && exec sh /.job/script) </dev/null >/.job/stdout 2>/.job/stderr
	echo $? >/.job/status
	xargs -0 tar -cf /dev/vda </.job/wanted 2>/dev/null
	rm /.job/*
done
