// Every page also works without these, though it is then not live.

import "./controls.js";
import "./forms.js";
import "./links.js";
import "./live.js";
