/* A stand-in for cfgmgr32.dll. The first stand-in GPU is Gen4 x16, behind a switch whose link to
 * the root port is Gen3 and has trained to x4.
 *
 *   STANDIN_ROOT=mute    the root port gives no link */
#include "tests/driver/standin/standin.h"

#include <windows.h>

#include <initguid.h>

#include <devpkey.h>
#include <pciprop.h>

enum { SUCCESS = 0, NO_SUCH_DEVICE = 0x0d, TOO_SMALL = 0x1a, NO_SUCH_VALUE = 0x25 };
enum { AUDIO, GPU, DOWNSTREAM, UPSTREAM, ROOT_PORT, DEVICE_COUNT };

static const struct device {
    DWORD bus, address, speed, width, best_speed, best_width;
} devices[DEVICE_COUNT] = {
    [AUDIO] = {0xfafea0, 1, 1, 1, 1, 1},
    [GPU] = {0xfafea0, 0, 1, 16, 4, 16},
    [DOWNSTREAM] = {0xfafe02, 0x80000, 1, 16, 4, 16},
    [UPSTREAM] = {0xfafe01, 0, 3, 4, 4, 16},
    [ROOT_PORT] = {0xfafe00, 0x1c0004, 3, 4, 3, 8},
};
static const wchar_t ids[] = L"PCI\\0\0PCI\\1\0PCI\\2\0PCI\\3\0PCI\\4\0";

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): these are Windows'
// own
EXPORTED DWORD CM_Get_Device_ID_List_SizeW(ULONG *length, const wchar_t *filter, ULONG flags)
{
    *length = sizeof ids / sizeof *ids;
    return SUCCESS;
}

EXPORTED DWORD CM_Get_Device_ID_ListW(const wchar_t *filter, wchar_t *list, ULONG length,
                                      ULONG flags)
{
    if (length < sizeof ids / sizeof *ids)
        return TOO_SMALL;
    memcpy(list, ids, sizeof ids);
    return SUCCESS;
}

EXPORTED DWORD CM_Locate_DevNodeW(DWORD *device, wchar_t *id, ULONG flags)
{
    *device = id[4] - L'0';
    return SUCCESS;
}

EXPORTED DWORD CM_Get_Parent(DWORD *parent, DWORD device, ULONG flags)
{
    *parent = device == AUDIO ? DOWNSTREAM : device + 1;
    return device < DEVICE_COUNT ? SUCCESS : NO_SUCH_DEVICE;
}

EXPORTED DWORD CM_Get_DevNode_PropertyW(DWORD device, const DEVPROPKEY *key, DEVPROPTYPE *type,
                                        BYTE *value, ULONG *size_bytes, ULONG flags)
{
    static const DEVPROPKEY *const keys[] = {
        &DEVPKEY_Device_BusNumber,           &DEVPKEY_Device_Address,
        &DEVPKEY_PciDevice_CurrentLinkSpeed, &DEVPKEY_PciDevice_CurrentLinkWidth,
        &DEVPKEY_PciDevice_MaxLinkSpeed,     &DEVPKEY_PciDevice_MaxLinkWidth};
    const size_t known = device == ROOT_PORT && setting_is("STANDIN_ROOT", "mute") ? 2 : 6;
    for (size_t i = 0; device < DEVICE_COUNT && i < known; i++) {
        if (memcmp(key, keys[i], sizeof *key) != 0)
            continue;
        if (*size_bytes < sizeof(DWORD))
            return TOO_SMALL;
        *type = DEVPROP_TYPE_UINT32;
        memcpy(value, (const DWORD *)&devices[device] + i, sizeof(DWORD));
        return SUCCESS;
    }
    return NO_SUCH_VALUE;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
