/* Preloaded, this makes three harmless devices answer as V4L2 cameras, in the kernel header's own structures:
 * /dev/zero as a webcam, /dev/urandom as one on a gimbal, and /dev/full as a PAL grabber. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

enum { WEBCAM = 5, GRABBER = 7, GIMBAL = 9, BUFFERS = 4 };
static const unsigned SIZES[][3] = {{320, 240, 30}, {640, 360, 30}, {1280, 720, 10}}; /* and fps */
static unsigned width = 320, height = 240, input, sequence;

static int kind_of(int fd) {
    struct stat s;
    if (fstat(fd, &s) || !S_ISCHR(s.st_mode) || major(s.st_rdev) != 1) return 0;
    int kind = minor(s.st_rdev);
    return kind == WEBCAM || kind == GRABBER || kind == GIMBAL ? kind : 0;
}

static int refuse(int number) { return errno = number, -1; }

static int answer(int kind, unsigned request, void *p) {
    struct v4l2_buffer *buffer = p;
    if (kind == GRABBER) width = 720, height = 576;
    switch (request) {
    case VIDIOC_QUERYCAP: {
        struct v4l2_capability *c = memset(p, 0, sizeof *c);
        strcpy((char *)c->card, kind == GRABBER ? "Grabber" : kind == GIMBAL ? "Gimbal" : "Web \"cam\"\n[x]");
        c->device_caps = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        c->capabilities = c->device_caps | V4L2_CAP_META_CAPTURE | V4L2_CAP_DEVICE_CAPS;
        return 0;
    }
    case VIDIOC_ENUMINPUT: {
        struct v4l2_input *i = p;
        if (i->index > (kind == GRABBER)) return refuse(EINVAL);
        strcpy((char *)i->name, i->index ? "S-Video" : "Composite");
        return i->std = kind == GRABBER ? V4L2_STD_ALL : 0, 0;
    }
    case VIDIOC_G_INPUT: return *(int *)p = input, 0;
    case VIDIOC_S_INPUT: return input = *(int *)p, 0;
    case VIDIOC_ENUM_FMT: {
        struct v4l2_fmtdesc *f = p;
        return f->index ? refuse(EINVAL) : (f->pixelformat = V4L2_PIX_FMT_YUYV, 0);
    }
    case VIDIOC_ENUM_FRAMESIZES: {
        struct v4l2_frmsizeenum *s = p;
        if (s->index > 2 || s->pixel_format != V4L2_PIX_FMT_YUYV) return refuse(EINVAL);
        s->discrete = (struct v4l2_frmsize_discrete){SIZES[s->index][0], SIZES[s->index][1]};
        return s->type = V4L2_FRMSIZE_TYPE_DISCRETE, 0;
    }
    case VIDIOC_ENUM_FRAMEINTERVALS: {
        struct v4l2_frmivalenum *i = p;
        for (int n = 0; n < 3 && i->index < 2; n++)
            if (SIZES[n][0] == i->width && SIZES[n][1] == i->height) {
                i->discrete = (struct v4l2_fract){1 + i->index, SIZES[n][2]};
                return i->type = V4L2_FRMIVAL_TYPE_DISCRETE, 0;
            }
        return refuse(EINVAL);
    }
    case VIDIOC_S_FMT:
    case VIDIOC_G_FMT: {
        struct v4l2_pix_format *f = &((struct v4l2_format *)p)->fmt.pix;
        if (request == VIDIOC_S_FMT && kind != GRABBER) width = f->width, height = f->height;
        int field = kind == GRABBER ? V4L2_FIELD_INTERLACED : V4L2_FIELD_NONE;
        *f = (struct v4l2_pix_format){width, height, V4L2_PIX_FMT_YUYV, field, 2 * width, 2 * width * height};
        return 0;
    }
    case VIDIOC_G_PARM:
    case VIDIOC_S_PARM:
        ((struct v4l2_streamparm *)p)->parm.capture =
            (struct v4l2_captureparm){.capability = V4L2_CAP_TIMEPERFRAME, .timeperframe = {1, 30}};
        return 0;
    case VIDIOC_REQBUFS: return ((struct v4l2_requestbuffers *)p)->count = BUFFERS, 0;
    case VIDIOC_QUERYBUF: return buffer->length = 2 * width * height, buffer->m.offset = 0;
    case VIDIOC_DQBUF: {
        struct timespec now;
        usleep(33333);
        clock_gettime(CLOCK_MONOTONIC, &now);
        buffer->timestamp = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
        buffer->index = sequence++ % BUFFERS, buffer->bytesused = 2 * width * height;
        return 0;
    }
    case VIDIOC_QUERYCTRL: {
        struct v4l2_queryctrl *q = p;
        if (kind == GRABBER || (q->id != V4L2_CID_PAN_ABSOLUTE && q->id != V4L2_CID_TILT_ABSOLUTE))
            return refuse(EINVAL);
        q->maximum = 3600 * (kind == GIMBAL ? 80 : 10), q->minimum = -q->maximum, q->step = 3600;
        return 0;
    }
    case VIDIOC_S_EXT_CTRLS: _exit(99); /* It would turn. */
    case VIDIOC_G_EXT_CTRLS:
    case VIDIOC_QBUF:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF: return 0;
    }
    return refuse(ENOTTY);
}

int ioctl(int fd, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *p = va_arg(rest, void *);
    va_end(rest);
    int kind = _IOC_TYPE(request) == 'V' ? kind_of(fd) : 0;
    return kind ? answer(kind, request, p) : syscall(SYS_ioctl, fd, request, p);
}

/* The picture is a ramp from left to right. Nothing is plugged into the grabber's second socket. */
void *mmap64(void *at, size_t size, int rights, int flags, int fd, off64_t offset) {
    if (fd < 0 || !kind_of(fd)) return (void *)syscall(SYS_mmap, at, size, rights, flags, fd, offset);
    unsigned char *yuyv = (void *)syscall(SYS_mmap, 0, size, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    for (size_t i = 0; i < size; i++) yuyv[i] = i % 2 ? 128 : 16 + !input * (i / 2 % width * 219 / width);
    return yuyv;
}
