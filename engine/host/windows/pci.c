/* The PCI tree, from the properties that the configuration manager keeps of each device. */
#include "engine/host/host.h"

#include "engine/os/library.h"
#include "engine/os/windows/system.h"

#include <cfgmgr32.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* This makes the headers that follow define their keys, which no library has. */
#include <initguid.h>

#include <devpkey.h>
#include <pciprop.h>

#define MANAGER_FUNCTIONS(X)       \
    X(CM_Get_Device_ID_List_SizeW) \
    X(CM_Get_Device_ID_ListW) X(CM_Locate_DevNodeW) X(CM_Get_DevNode_PropertyW) X(CM_Get_Parent)

struct manager {
#define X(name) __typeof__(name) *(name);
    MANAGER_FUNCTIONS(X)
#undef X
};

/* A number, or -1 if the device lacks the property. */
static int32_t property(const struct manager *manager, DEVINST device, const DEVPROPKEY *key)
{
    DEVPROPTYPE type = 0;
    int32_t value = 0;
    ULONG size_bytes = sizeof value;
    const bool read = manager->CM_Get_DevNode_PropertyW(device, key, &type, (BYTE *)&value,
                                                        &size_bytes, 0) == CR_SUCCESS;
    return read && (type == DEVPROP_TYPE_UINT32 || type == DEVPROP_TYPE_INT32) ? value : -1;
}

/* As CUDA writes it. The bus number has the domain above its lowest byte. */
static struct label address_of(const struct manager *manager, DEVINST device)
{
    const int32_t bus = property(manager, device, &DEVPKEY_Device_BusNumber);
    const int32_t slot = property(manager, device, &DEVPKEY_Device_Address);
    if (bus < 0 || slot < 0)
        return (struct label){""};
    return label("%04x:%02x:%02x.%x", bus / 256, bus % 256, slot / 65536, slot % 65536);
}

static bool find_device(struct manager *manager, const char *pci, DEVINST *device)
{
    static const struct symbol symbols[] = {
#define X(name) {#name, offsetof(struct manager, name)},
        MANAGER_FUNCTIONS(X)
#undef X
    };
    const ULONG filter = CM_GETIDLIST_FILTER_ENUMERATOR | CM_GETIDLIST_FILTER_PRESENT;
    ULONG length = 0;
    if (!pci[0] || !library_load("cfgmgr32.dll", symbols, COUNT_OF(symbols), manager) ||
        !manager->CM_Get_DevNode_PropertyW ||
        manager->CM_Get_Device_ID_List_SizeW(&length, L"PCI", filter) != CR_SUCCESS)
        return false;
    wchar_t *ids = allocate(length + 2, sizeof *ids);
    bool found = false;
    if (manager->CM_Get_Device_ID_ListW(L"PCI", ids, length, filter) == CR_SUCCESS)
        for (wchar_t *id = ids; *id && !found; id += wcslen(id) + 1)
            found =
                manager->CM_Locate_DevNodeW(device, id, CM_LOCATE_DEVNODE_NORMAL) == CR_SUCCESS &&
                strcmp(address_of(manager, *device).text, pci) == 0;
    free(ids);
    return found;
}

/* A speed is given as its generation. */
static struct link read_link(const struct manager *manager, DEVINST device, bool best)
{
    const struct link link = {
        property(manager, device,
                 best ? &DEVPKEY_PciDevice_MaxLinkSpeed : &DEVPKEY_PciDevice_CurrentLinkSpeed),
        property(manager, device,
                 best ? &DEVPKEY_PciDevice_MaxLinkWidth : &DEVPKEY_PciDevice_CurrentLinkWidth)};
    return link_known(link) && link.width <= LINK_WIDTH_MAX ? link : (struct link){0, 0};
}

struct link host_current_link(const char *pci)
{
    struct manager manager;
    DEVINST device = 0;
    return find_device(&manager, pci, &device) ? read_link(&manager, device, false)
                                               : (struct link){0, 0};
}

/* Going up, devices alternate between the lower and the upper end of a link. A root port often
 * gives no link, and the hops then end below it. */
void host_describe_gpu(struct gpu_info *gpu)
{
    struct manager manager;
    DEVINST lower = 0;
    if (!find_device(&manager, gpu->pci, &lower))
        return;
    const int32_t node = property(&manager, lower, &DEVPKEY_Device_Numa_Node);
    gpu->node = node >= 0 && node < NODE_MAX ? node : NODE_UNKNOWN;
    gpu->card_link = read_link(&manager, lower, true);
    for (DEVINST upper = 0;
         gpu->hop_count < HOP_MAX && manager.CM_Get_Parent(&upper, lower, 0) == CR_SUCCESS;) {
        struct link link = read_link(&manager, upper, true);
        if (!link_known(link))
            break;
        /* An idle link may slow down but stays as wide as it trained. */
        if (gpu->hop_count > 0)
            link = link_lesser(link_lesser(link, read_link(&manager, lower, true)),
                               (struct link){link.gen, read_link(&manager, lower, false).width});
        struct hop *hop = &gpu->hops[gpu->hop_count++];
        hop->link = link;
        text_copy(hop->pci, sizeof hop->pci, address_of(&manager, upper).text);
        if (manager.CM_Get_Parent(&lower, upper, 0) != CR_SUCCESS)
            break;
    }
}

/* Windows keeps corrected errors only in its event log. */
double host_link_errors(const struct gpu_info *gpu)
{
    (void)gpu;
    return NAN;
}
