//! Reading what is being pasted.

use js_sys::{Array, Promise};
use leptos::web_sys::Event;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    type Paste;
    #[wasm_bindgen(method, getter, js_name = clipboardData)]
    fn data(this: &Paste) -> Option<Transfer>;

    type Transfer;
    #[wasm_bindgen(method, js_name = getData)]
    fn get(this: &Transfer, kind: &str) -> String;
    #[wasm_bindgen(method, getter)]
    fn files(this: &Transfer) -> JsValue;

    #[wasm_bindgen(catch, js_namespace = ["navigator", "clipboard"], js_name = read)]
    async fn read_items() -> Result<JsValue, JsValue>;

    type Item;
    #[wasm_bindgen(method, getter)]
    fn types(this: &Item) -> Vec<String>;
    #[wasm_bindgen(method, js_name = getType)]
    fn blob(this: &Item, kind: &str) -> Promise;

    type FileReader;
    #[wasm_bindgen(constructor)]
    fn new() -> FileReader;
    #[wasm_bindgen(method, js_name = readAsDataURL)]
    fn read(this: &FileReader, blob: &JsValue);
    #[wasm_bindgen(method, setter)]
    fn set_onloadend(this: &FileReader, listener: &JsValue);
    #[wasm_bindgen(method, getter)]
    fn result(this: &FileReader) -> Option<String>;
}

pub fn text_of(event: &Event) -> String {
    event.unchecked_ref::<Paste>().data().map(|data| data.get("text/plain")).unwrap_or_default()
}

/// In base64. The event's data is gone once it has been handled, so this takes it at once.
pub fn images_of(event: &Event) -> impl Future<Output = Result<Vec<String>, JsValue>> + use<> {
    let data = event.unchecked_ref::<Paste>().data();
    let mut blobs = data.map(|data| Array::from(&data.files()).to_vec()).unwrap_or_default();
    async move {
        // WebKitGTK's event has no files.
        if blobs.is_empty() {
            for item in Array::from(&read_items().await?).iter().map(JsCast::unchecked_into::<Item>)
            {
                if let Some(kind) = item.types().iter().find(|kind| kind.starts_with("image/")) {
                    blobs.push(JsFuture::from(item.blob(kind)).await?);
                }
            }
        }
        let mut images = Vec::new();
        for blob in blobs {
            let reader = FileReader::new();
            let done = Promise::new(&mut |resolve, _| reader.set_onloadend(&resolve));
            reader.read(&blob);
            JsFuture::from(done).await?;
            let url = reader.result().ok_or(JsValue::NULL)?;
            images.extend(url.split_once(',').map(|(_, data)| data.to_owned()));
        }
        Ok(images)
    }
}
