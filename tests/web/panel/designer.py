"""What a person does in the designer."""

from playwright.sync_api import expect

WINDOW = {"viewport": {"width": 1440, "height": 900}}


class Designer:
    def __init__(self, tab):
        self.tab, self.page, self.keys = tab, tab.page, tab.page.keyboard

    def box(self, step):
        return self.page.locator(f'.box[aria-label^="{step}:"]')

    def port(self, step):
        return self.page.locator(f'.port[data-step="{step}"]')

    def wire(self, need, step):
        return self.page.locator(f'.wire[data-from="{need}"][data-to="{step}"]')

    def form(self, step):
        return self.tab.card(f"Form of {step}")

    def pick(self, label):
        self.tab.dialog.get_by_role("combobox").fill(label)
        expect(self.tab.dialog.get_by_role("option").first).to_contain_text(label)
        self.keys.press("Enter")

    def name(self, given, wanted):
        """Renames the step that was just added, which has the focus."""
        expect(self.box(given)).to_be_focused()
        self.keys.press("F2")
        self.keys.type(wanted)
        self.keys.press("Enter")
        expect(self.box(wanted)).to_be_focused()

    def drag(self, need, step):
        self.port(need).hover()
        self.page.mouse.down()
        self.box(step).hover()
        self.box(step).hover(position={"x": 40, "y": 20})
        self.page.mouse.up()

    def show(self, part):
        self.page.get_by_role("group", name="Show").get_by_role("button", name=part).click()

    def write(self, path, text):
        self.tab.field(f"Source of {path}").press("Control+a")
        self.keys.insert_text(text)

    def is_checked(self, verdict="No mistakes"):
        expect(self.page.locator(".check-state[aria-busy=false]")).to_have_text(verdict)

    def has_state(self, step, state):
        expect(self.box(step)).to_contain_text(state)

    def confirm(self, key):
        """The dialog that the key opens has its action focused."""
        self.keys.press(key)
        expect(self.tab.dialog.locator("[type=submit]")).to_be_focused()
        self.keys.press("Enter")
        expect(self.tab.dialog).to_have_count(0)
