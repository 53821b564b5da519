var e=document.getElementById("api-docs");SwaggerUIBundle({domNode:e,url:e?.dataset.schema,validatorUrl:null,requestInterceptor:n=>(n.headers["X-CSRFToken"]=e?.dataset.csrfToken,n)});
