"""The Gradio theme. `static/base.css` uses the same colours for the custom components."""

import gradio as gr


def build_theme() -> gr.Theme:
    """A dark theme, whatever the system's preference. Its font is local: the stock themes fetch theirs."""
    theme = gr.themes.Base(
        primary_hue="sky",
        neutral_hue="slate",
        spacing_size="sm",
        text_size=gr.themes.Size("1rem", "1rem", "1rem", "1rem", "1.15rem", "1.4rem", "1.7rem"),
        font=[gr.themes.LocalFont("IBM Plex Sans", (400, 700)), "system-ui", "sans-serif"],
        font_mono=["IBM Plex Sans", "sans-serif"],
    )
    colors = {
        "#0a0d12": "body_background_fill input_background_fill input_background_fill_focus table_odd_background_fill",
        "#11151c": "background_fill_primary block_background_fill table_even_background_fill",
        "#171c25": "background_fill_secondary panel_background_fill checkbox_label_background_fill",
        "#222a36": "button_secondary_background_fill color_accent_soft",
        "#2e3847": "border_color_primary input_border_color button_secondary_background_fill_hover",
        "#e2e8f0": "body_text_color button_secondary_text_color",
        "#9aa7b8": "body_text_color_subdued block_title_text_color block_label_text_color input_placeholder_color",
        "#6cb6ff": "button_primary_background_fill button_primary_background_fill_hover slider_color",
        "#04182b": "button_primary_text_color button_primary_text_color_hover",
    }
    theme.set(**{f"{name}_dark": color for color, names in colors.items() for name in names.split()})
    dark = {name.removesuffix("_dark"): value for name, value in vars(theme).items() if name.endswith("_dark")}
    return theme.set(**dark).set(color_accent="#6cb6ff", input_border_width="1px", button_small_text_weight="400")
