/* Themes: ours, a user's, and files in btop's syntax. */
#include "engine/base/embedded.h"
#include "tests/screen/explorer.h"

static struct theme parsed(const char *text)
{
    struct theme theme;
    struct fault fault;
    if (!theme_parse(text, "mine.theme", &theme, &fault))
        fail_msg("%s", fault.cause);
    return theme;
}

static double luminance(int32_t colour)
{
    static const double weights[] = {0.0722, 0.7152, 0.2126};
    double sum = 0;
    for (int i = 0; i < 3; i++, colour /= 256)
        sum += weights[i] * pow(colour % 256 / 255.0, 2.2);
    return sum;
}

/* The ratio that WCAG defines, from 1 to 21. */
static double contrast(int32_t a, int32_t b)
{
    return (fmax(luminance(a), luminance(b)) + 0.05) / (fmin(luminance(a), luminance(b)) + 0.05);
}

static void check_legible(const struct theme *theme, int32_t background)
{
    for (int role = 0; role < ROLE_GRADIENTS; role++) {
        const int32_t behind = role == ROLE_SELECTED ? theme->selected_background : background;
        if (role != ROLE_BORDER && theme->colours[role] != COLOUR_DEFAULT &&
            contrast(theme->colours[role], behind) < 2.5)
            fail_msg("role %d of %s is faint on %06x", role, theme->name, behind);
    }
}

static void every_built_in_theme_loads_and_is_legible(void **state)
{
    assert_true(embedded_themes.count >= 6);
    for (int i = 0; i < embedded_themes.count; i++) {
        struct theme theme;
        struct fault fault;
        assert_true(theme_load(embedded_themes.files[i].name, &theme, &fault));
        check_legible(&theme, theme.background == COLOUR_DEFAULT ? 0x101010 : theme.background);
        if (i == 0)
            check_legible(&theme, 0xffffff);
    }
}

static void btops_syntax_is_read(void **state)
{
    const struct theme theme = parsed("#A comment\r\n"
                                      "theme[main_bg]=\"\"\r\n"
                                      "theme[main_fg]=\"#cc\"\n"
                                      "theme[hi_fg]=\"16 32 48\"\n"
                                      "theme[cpu_box]=#A0b0C0\n"
                                      "theme[proc_misc]=\"#123456\"\n"
                                      "theme[upload_start]=\"#000000\"\n"
                                      "theme[upload_mid]=\"\"\n"
                                      "theme[upload_end]=\"#0000e0\"\n"
                                      "theme[download_start]=\"#00ff00\"\n"
                                      "theme[download_end]=\"\"\n");
    assert_int_equal(theme.background, COLOUR_DEFAULT);
    assert_int_equal(theme.colours[ROLE_TITLE], 0xcccccc);
    assert_int_equal(theme.colours[ROLE_KEY], 0x102030);
    assert_int_equal(theme.colours[ROLE_FOCUS], 0xa0b0c0);
    assert_int_equal(theme.colours[role_of(RAMP_H2D, 0) + 1], 0x00000f);
    assert_int_equal(theme.colours[role_of(RAMP_D2H, 1)], 0x00ff00);
}

static void a_wrong_theme_is_named_with_its_line(void **state)
{
    struct theme theme;
    struct fault fault;
    assert_false(theme_parse("\ntheme[title]=\"#12345\"\n", "mine.theme", &theme, &fault));
    assert_contains(fault.cause, "mine.theme:2");
    assert_contains(fault.cause, "#12345");
    assert_false(theme_parse("size = 4\n", "mine.theme", &theme, &fault));
    assert_false(theme_load("nonesuch", &theme, &fault));
    assert_contains(fault.cause, "high-contrast");
}

static void t_reaches_a_users_themes_and_steps_past_a_broken_one(void **state)
{
    scratch_write("bwscope/themes/broken.theme", "theme[title]=red\n");
    scratch_write("bwscope/themes/mine.theme", "theme[title]=\"#010203\"\n");
    setenv("XDG_CONFIG_HOME", scratch_folder(), 1);
    struct explorer *explorer = explorer_create("workstation");
    explorer_keys(explorer, "T", 0);
    assert_int_equal(explorer->app.theme.colours[ROLE_TITLE], 0x010203);
    explorer_keys(explorer, "T", 0);
    assert_contains(explorer->app.message, "broken.theme:1");
    explorer_keys(explorer, "t t", 0);
    assert_contains(explorer_text(explorer), "Theme: default");
    explorer_destroy(explorer);
}

static void palette_colours_map_to_themselves(void **state)
{
    static const int32_t levels[] = {0, 95, 135, 175, 215, 255};
    for (int i = 0; i < 216; i++)
        assert_int_equal(
            colour_index_256(levels[i / 36] * 65536 + levels[i / 6 % 6] * 256 + levels[i % 6]),
            16 + i);
    for (int i = 0; i < 24; i++)
        assert_int_equal(colour_index_256((8 + 10 * i) * 0x010101), 232 + i);
}

static void ramps_in_256_colours_only_brighten(void **state)
{
    static const int32_t levels[] = {0, 95, 135, 175, 215, 255};
    const struct theme theme = parsed("theme[title]=\"#ff\"\n");
    for (int ramp = 0; ramp <= RAMP_SUM; ramp++) {
        int indexes[GRADIENT_STEPS];
        colour_ramp_256(&theme.colours[role_of((enum ramp)ramp, 0)], GRADIENT_STEPS, indexes);
        double before = 0;
        for (int step = 0; step < GRADIENT_STEPS; step++) {
            const int i = indexes[step] - 16;
            const double now =
                luminance(levels[i / 36] * 65536 + levels[i / 6 % 6] * 256 + levels[i % 6]);
            assert_true(now >= before);
            assert_true(ramp != RAMP_H2D || i % 6 > i / 6 % 6);
            before = now;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_built_in_theme_loads_and_is_legible),
        cmocka_unit_test(btops_syntax_is_read),
        cmocka_unit_test(a_wrong_theme_is_named_with_its_line),
        cmocka_unit_test(t_reaches_a_users_themes_and_steps_past_a_broken_one),
        cmocka_unit_test(palette_colours_map_to_themselves),
        cmocka_unit_test(ramps_in_256_colours_only_brighten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
